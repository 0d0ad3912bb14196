"""The command line. Each module is one topic, and imports what is heavy only inside its commands."""

import sys

from workbench.clashes import name_clash

if clash := name_clash():
    sys.exit(clash)
