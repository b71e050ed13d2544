"""Tables, plots and the verdict, as functions of a Comparison."""
