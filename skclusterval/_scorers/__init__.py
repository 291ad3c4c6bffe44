"""Labels out of an estimator, and indices turned into scikit-learn scorers."""
