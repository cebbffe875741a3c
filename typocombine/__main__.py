from typocombine.cli import main

main()
