"""Exports of apps, devices and services: files whose columns have a known meaning."""
