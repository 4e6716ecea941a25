"""Driving the programs that run and train models on a device."""
