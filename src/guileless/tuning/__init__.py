"""Choosing settings exactly, without refits, and fitting the calibration on top."""
