"""One draft each time a task becomes ready, and its withdrawal when the task no longer is."""

from examples.playground.apis.project_tool import READY, TOKEN, ProjectTool
from examples.playground.stage import ROUTE, Stage


def play(stage: Stage[ProjectTool]) -> None:
    tool = stage.api

    with stage.scene("The first read records the tasks. Task 1 is ready already, and gets no draft"):
        tool.bulk_edit([1], status=READY)
        stage.subscribe({"token": TOKEN})

    with stage.scene("Tasks 2 and 3 become ready for client review"):
        tool.edit(2, status=READY)
        tool.edit(3, status=READY)
        stage.poll()
        stage.wait_for(2)

    with stage.scene("Task 2 goes back to work. Task 3 is renamed, which needs no second draft"):
        tool.edit(3, title="Homepage copy")
        tool.edit(2, status="in progress")
        stage.poll()
        stage.wait_for(3)

    with stage.scene("Task 2 is ready again"):
        tool.edit(2, status=READY)
        stage.poll()
        stage.wait_for(4)

    with stage.scene("Task 3 is deleted, and a bulk edit makes task 10 ready. No poll can see either: a sweep does"):
        tool.delete(3)
        tool.bulk_edit([10], status=READY)
        stage.call("POST", f"{ROUTE}/sweep")
        stage.wait_for(6)
