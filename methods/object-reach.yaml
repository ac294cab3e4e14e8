schema_version: hylo.method/v0.1
title: Object reach
description: Finds the colour word in the instruction, remembers that pad and goes there. It is not trained.
trained: false
