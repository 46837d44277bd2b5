import sys

from parakeet.cli.main import main

sys.exit(main())
