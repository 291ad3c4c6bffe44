"""Everything about users' estimators: their Pipelines, their labels, routing and scorers."""
