from wheelhound.cli import main

main()
