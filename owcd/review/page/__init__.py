"""The review page. It shares its base style and helpers with the report."""
