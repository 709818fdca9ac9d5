from guileless.cli import main

main()
