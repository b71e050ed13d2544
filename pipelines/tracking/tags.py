"""The names of the tags that wauc puts on MLflow's objects and reads back. Existing stores hold these names."""

# On a run: the id of the trial store that the run belongs to.
STORE = "wauc.store"
# On a run or a logged model: wauc's own key for that object, by which it is found again.
KEY = "wauc.key"
# On a run: "trial", "heat", "refit", "report", or "sweep" for the summary of one method's search.
KIND = "wauc.kind"
# On a run: a digest of what was last logged in full.
CONTENT = "wauc.content"
# On a summary: "True" if the summary belongs to the latest report.
CURRENT = "wauc.current"
# On a summary: its place in the UI's list of methods.
ORDER = "wauc.order"
# On a summary: "True" if more of the criterion is better.
MAXIMISED = "wauc.maximised"
# On a summary: what the names of the chosen settings start with, as tags and as metrics.
CHOSEN_PREFIX = "chosen."
# On a run: the name of the DVC experiment that made the run.
DVC_EXPERIMENT = "dvc.exp_name"
# On an experiment: where its artifacts lay when the database was last opened.
ARTIFACT_ROOT = "wauc.artifact_root"
