"""What users pass becomes canonical rows, label codes, weights and a metric."""
