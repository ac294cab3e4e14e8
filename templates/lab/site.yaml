schema_version: hylo.site/v0.1
title: Our leaderboard
description: Robot policies, scored on the same episodes.
# url: https://OWNER.github.io/REPOSITORY/
# repository: https://github.com/OWNER/REPOSITORY
