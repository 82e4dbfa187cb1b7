"""Judging a model: likelihoods and expectations."""
