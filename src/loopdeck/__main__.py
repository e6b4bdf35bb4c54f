from loopdeck.cli import main

main()
