from hylo.cli.start import main

main()
