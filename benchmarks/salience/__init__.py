"""Trains and scores the classifier that tells facts from small talk."""
