from logmark.cli import main

main()
