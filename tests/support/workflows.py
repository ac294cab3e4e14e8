"""Running a workflow's shell steps as GitHub would."""

import os
import re
import subprocess
from pathlib import Path

import yaml

from support import HYLO, git


def run_workflow(name, checkout, temp, **given):
    """Returns the output of each job that failed. All jobs share `temp`. `given` sets expressions' values."""
    workflow = yaml.safe_load((checkout / ".github" / "workflows" / name).read_text())
    context = {
        "github.base_ref": "main",
        "runner.temp": str(temp),
        "github.event.repository.visibility": "public",
    }
    context |= given

    def value(expression):
        python = re.sub(
            r"\b(?:github|inputs|runner|steps|needs|vars)\.[\w.-]+",
            lambda found: repr(context.get(found[0], "")),
            expression,
        )
        python = (
            python.replace("&&", "and")
            .replace("||", "or")
            .replace("!cancelled()", "True")
            .replace("always()", "True")
            .replace("!startsWith", "not startsWith")
        )
        result = eval(python, {"startsWith": str.startswith})
        return str(result).lower() if isinstance(result, bool) else result

    def filled(text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: value(found[1]), str(text))

    tools = temp / "tools"
    tools.mkdir(parents=True, exist_ok=True)
    # The tests' hylo-bench and system packages are installed already.
    for tool, script in (("pip", 'test -s "$3"'), ("sudo", "cat >/dev/null"), ("gh", "exit 1")):
        if not (tools / tool).exists():
            (tools / tool).write_text(f"#!/bin/sh\n{script}\n")
        (tools / tool).chmod(0o755)
    env = os.environ | {"PATH": f"{tools}:{Path(HYLO).parent}:{os.environ['PATH']}"}
    env |= {"RUNNER_TEMP": str(temp), "GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": str(temp / "output")}
    env |= {"GITHUB_RUN_ID": "7", "GITHUB_RUN_ATTEMPT": "1"}
    failures, skipped = {}, set()
    for job_name, job in workflow["jobs"].items():
        needs = {job["needs"]} if isinstance(job.get("needs"), str) else set(job.get("needs", ()))
        if filled(job.get("if", "true")) == "false" or (
            needs & (failures.keys() | skipped) and "cancelled(" not in job.get("if", "")
        ):
            skipped.add(job_name)
            continue
        (temp / f"{job_name}.ran").touch()
        if (temp / "base").exists():
            git("worktree", "remove", str(temp / "base"), cwd=checkout)
        for step in job["steps"]:
            if job_name in failures and not re.search(r"cancelled\(|always\(", step.get("if", "")):
                continue
            if "ref" in step.get("with", ()):  # a checkout, which holds nothing of an earlier job
                git("reset", "-q", "--hard", f"origin/{step['with']['ref']}", cwd=checkout)
            if "run" not in step or filled(step.get("if", "true")) == "false":
                continue
            for file in ("output", "summary"):  # each step has its own
                (temp / file).write_text("")
            variables = {
                key: filled(text)
                for part in (workflow, job, step)
                for key, text in part.get("env", {}).items()
            }
            done = subprocess.run(
                ["bash", "-e", "-c", step["run"]],
                cwd=filled(step.get("working-directory", checkout)),
                env=env | variables | {"GITHUB_STEP_SUMMARY": str(temp / "summary")},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            with (temp / f"{job_name}.md").open("a") as summary:
                summary.write((temp / "summary").read_text())
            context[f"steps.{step.get('id')}.outcome"] = "failure" if done.returncode else "success"
            for key, text in (line.split("=", 1) for line in (temp / "output").read_text().splitlines()):
                context[f"steps.{step['id']}.outputs.{key}"] = text
            if done.returncode and not step.get("continue-on-error"):
                failures.setdefault(job_name, done.stdout + done.stderr)
        context |= {
            f"needs.{job_name}.outputs.{key}": filled(text) for key, text in job.get("outputs", {}).items()
        }
    return failures
