schema_version: hylo.method/v0.1
title: Nearest object
description: Goes to the nearest pad while it sees one, and otherwise stays still. It is not trained.
trained: false
