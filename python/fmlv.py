"""Fabric's materialized lake views. See docs/guide/python.md."""

from _lakeloom.pipeline.lake_views import check, materialized_lake_view

__all__ = ["check", "materialized_lake_view"]
