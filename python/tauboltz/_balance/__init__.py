"""Balancing: moving mass between a model's modes until their shares are the data's."""
