schema_version: hylo.method/v0.1
title: LIBERO script
description: >-
  A controller that reads the objects' true poses. It picks and places on five of LIBERO-10's tasks, and holds still on the
  others. It was developed on the starts 0-19.
trained: false
