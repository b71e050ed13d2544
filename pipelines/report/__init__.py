"""The `report` stage: tables, plots and the verdict, as functions of the trial records."""
