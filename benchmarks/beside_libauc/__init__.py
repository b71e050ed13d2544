"""wauc's AUC and partial-AUC methods beside LibAUC's, on one network, dataset and number of steps."""
