"""Each format of file or frame, as shards whose pieces parse into columns."""
