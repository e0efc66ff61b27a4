from gbnc.cli import main

raise SystemExit(main())
