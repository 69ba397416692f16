"""The pipeline as a project in git and DVC: init, use, report and verify."""
