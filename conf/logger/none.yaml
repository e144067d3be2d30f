# No curves are written.
{}
