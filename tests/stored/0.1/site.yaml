schema_version: hylo.site/v0.1
title: Stored board
