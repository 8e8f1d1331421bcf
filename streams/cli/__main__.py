from factmill.streams.cli import main

main()
