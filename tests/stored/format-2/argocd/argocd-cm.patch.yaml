# Written by tierup. Edit the recipe, not this file.
data:
  resource.customizations.health.argoproj.io_Application: |
    -- An Application is healthy only once it is synced too, and no sync is still running.
    local status = obj.status or {}
    local health = status.health or {}
    local phase = (status.operationState or {}).phase
    if (status.sync or {}).status ~= "Synced" or obj.operation ~= nil or phase == "Running" then
      return { status = "Progressing", message = "waiting for a sync" }
    end
    return { status = health.status or "Progressing", message = health.message or "" }
