from arena.cli.root import main

main()
