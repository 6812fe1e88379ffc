"""Fitting the learned tracker's trees."""
