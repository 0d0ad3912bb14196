"""Commands that listen."""

import typer

from workbench.cli import alerts, demo, monitoring, serve

app = typer.Typer()
for topic in (demo, serve, alerts, monitoring):
    app.add_typer(topic.app)
