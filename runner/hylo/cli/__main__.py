from hylo.cli.app import main

main()
