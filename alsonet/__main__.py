from alsonet.cli import app

app(prog_name="alsonet")
