"""Avro in files, against fastavro. These tests need no broker."""
