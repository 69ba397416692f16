"""The rules: from what a scan has seen to a plan, or to a refusal."""
