# A health check for both kinds of Release. It is a patch, so that it keeps Argo CD's other settings:
#   kubectl -n argocd patch configmap argocd-cm --patch-file examples/operating/argocd-health.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.helm.crossplane.io_Release: &check |
    local conditions = {Ready = {}, Synced = {}}
    for _, c in ipairs((obj.status or {}).conditions or {}) do
      conditions[c.type] = c
    end
    local ready, synced = conditions.Ready, conditions.Synced

    local function health(status, reason, message)
      return {status = status, message = message and reason .. ": " .. message or reason}
    end

    if synced.reason == "ReconcilePaused" then
      return health("Suspended", synced.reason, synced.message)
    end
    if ready.observedGeneration ~= obj.metadata.generation then
      return health("Progressing", "Waiting for the provider to see this spec")
    end
    if synced.status == "False" then
      return health("Degraded", ready.status == "True" and synced.reason or ready.reason, synced.message)
    end
    if ready.status == "True" then
      return health("Healthy", ready.reason)
    end
    local byReason = {
      Unhealthy = "Degraded",
      -- These wait for a person, or for a date.
      AwaitingApproval = "Suspended",
      HeldAtRevision = "Suspended",
      WaitingForWindow = "Suspended",
    }
    return health(byReason[ready.reason] or "Progressing", ready.reason, ready.message)
  resource.customizations.health.helm.m.crossplane.io_Release: *check
