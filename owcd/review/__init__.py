"""`owcd review`: a local page on which to answer questions, go through groups and audit."""
