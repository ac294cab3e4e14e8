# Does a fresh round on main: seals it, waits an hour for its beacon, plays it and publishes the results.
# Only the job Play runs models, and its token cannot write.
name: Round

on:
  workflow_dispatch:
    inputs:
      protocol:
        description: The protocol's name. To finish an earlier round, its file, such as rounds/NAME-1.yaml
        required: true
      episodes:
        description: Episodes for each entry. If empty, as many as the protocol has
        required: false

permissions:
  contents: read

concurrency:
  group: round
  cancel-in-progress: false

env:
  GIT_AUTHOR_NAME: github-actions[bot]
  GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
  GIT_COMMITTER_NAME: github-actions[bot]
  GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com

jobs:
  draw:
    name: Seal and draw
    if: ${{ github.ref == 'refs/heads/main' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write # to publish the seal before its beacon, and then the beacon
    outputs:
      round: ${{ steps.seal.outputs.round }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          fetch-depth: 0
          persist-credentials: true # for git push
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Install hylo-bench
        run: pip install -r .github/requirements.txt
      - name: Seal
        id: seal
        env:
          PROTOCOL: ${{ inputs.protocol }}
          EPISODES: ${{ inputs.episodes }}
        run: |
          case "$PROTOCOL" in
            rounds/*.yaml) round=$PROTOCOL ;;
            *)
              hylo bench round seal ${EPISODES:+--episodes "$EPISODES"} -- "$PROTOCOL"
              round=$(git ls-files --others rounds)
              git add "$round"
              git commit -qm "Seal $round"
              git pull -q --rebase origin main
              git push -q origin HEAD:main
              ;;
          esac
          echo "round=$round" >> "$GITHUB_OUTPUT"
          # GitHub's clock, unlike a commit's date, shows readers that the seal came first.
          sha256sum "$round" | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Draw
        env:
          ROUND: ${{ steps.seal.outputs.round }}
        run: |
          hylo bench round draw --wait "$ROUND"
          git diff --quiet || git commit -qam "Draw $ROUND"
          git pull -q --rebase origin main
          git push -q origin HEAD:main

  play:
    name: Play
    needs: draw
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    env:
      ROUND: ${{ needs.draw.outputs.round }}
    outputs:
      unfinished: ${{ steps.play.outcome == 'failure' }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Install hylo-bench
        run: pip install -r .github/requirements.txt
      - name: Install the sandbox and a renderer
        run: sh .github/prepare-runner.sh
      - name: Play
        id: play
        continue-on-error: true # the entries that finished are still published
        timeout-minutes: 320
        run: hylo bench round play --setup --workers "$(nproc)" --time-limit 7200 "$ROUND"
      - name: Pack the results
        run: |
          git add "$ROUND" scorecards
          git diff --cached --binary > "$RUNNER_TEMP/results.patch"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: results
          path: ${{ runner.temp }}/results.patch
          overwrite: true
          retention-days: 14

  publish:
    name: Publish
    needs: [draw, play]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write # to publish the results
      actions: write # a push by a workflow starts no other, so this starts Pages
    env:
      ROUND: ${{ needs.draw.outputs.round }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          fetch-depth: 0
          persist-credentials: true # for git push
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Install hylo-bench
        run: pip install -r .github/requirements.txt
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: results
          path: ${{ runner.temp }}
      - name: Take this round's file and cards, and nothing else
        run: |
          name=$(basename "$ROUND" .yaml)
          cards="scorecards/${name%-*}-round-${name##*-}"
          git apply --index --allow-empty --include="$ROUND" --include="$cards/*.json" --include="$cards/*.replay.npz" "$RUNNER_TEMP/results.patch"
          mkdir -p "$cards"
          hylo bench check "$cards"
      - name: Push
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git diff --cached --quiet || git commit -qm "Play $ROUND"
          git pull -q --rebase origin main
          git push -q origin HEAD:main
          gh workflow run pages.yml --ref main
      - name: Report entries that are left
        if: ${{ needs.play.outputs.unfinished == 'true' }}
        run: echo "::error::Some entries are not played; see the job Play. To go on, start this workflow with $ROUND." && exit 1
