name: line
version: "1"
benchmark: {type: "line.py:Tasks"}
env: {type: "line.py:Line"}
