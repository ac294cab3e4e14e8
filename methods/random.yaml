schema_version: hylo.method/v0.1
title: Random actions
description: Draws each action uniformly from the action space.
trained: false
