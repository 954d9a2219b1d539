{{- /*
Written by tierup: runs the steps of a patch on what a template renders.
`include` gives only text, so these templates answer by setting keys of the map that they are given.
*/ -}}

{{- /* Takes context and orders. */ -}}
{{- define "tierup.wrap" -}}
  {{- $rules := list -}}
  {{- /* Another template that includes this one gets it unpatched. Checksums have rules of their own. */ -}}
  {{- if and (kindIs "map" .context) (kindIs "map" .context.Template) (not .context.Template.tierupRendered) -}}
    {{- $rules = index .orders.rules (toString .context.Template.Name) -}}
  {{- end -}}
  {{- $text := include .orders.original .context -}}
  {{- if not $rules -}}
    {{- $text -}}
  {{- else -}}
    {{- /* A subchart's context in `.Subcharts` goes on naming the last template that it rendered. */ -}}
    {{- $_ := set .context.Template "tierupRendered" true -}}
    {{- $trims := hasPrefix "v3." .context.Capabilities.HelmVersion.Version -}}
    {{- range regexSplit "(?m)^---" (regexReplaceAll "^\\s+" (replace "<no value>" "" $text) "") -1 -}}
      {{- if trim . -}}
        {{- $document := regexReplaceAll "^\\s+" . "" -}}
        {{- include "tierup.document" (dict "text" $document "trims" $trims "rules" $rules "witness" $.orders.witness) -}}
      {{- end -}}
    {{- end -}}
    {{- range $rules -}}
      {{- if and (not .hit) (hasKey . "bystanders") (gt (int .misses) (int .bystanders)) -}}
        {{- fail (printf "tierup: %s, finds no target, and the template renders a %s that the build did not see. If the name changes between installs, select it by labels." .title .kind) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- /* Prints one document, as it came unless a rule selects it. */ -}}
{{- define "tierup.document" -}}
  {{- /* The text that Helm would send. Helm 3 trims it, which a final block scalar can feel. */ -}}
  {{- $sent := print (ternary (trim .text) .text .trims) "\n" -}}
  {{- $state := dict "rules" .rules -}}
  {{- $wanted := false -}}
  {{- range .rules -}}{{- $wanted = or $wanted (contains .kind $sent) -}}{{- end -}}
  {{- if $wanted -}}
    {{- /* Long integers pass as strings, since `fromYaml` makes every number a float. */ -}}
    {{- $guarded := regexReplaceAll "([:-] +)(-?[0-9]{16,}[\\s,\\]}])" $sent "${1}tierupInteger${2}" -}}
    {{- include "tierup.object" (set $state "object" (fromYaml $guarded)) -}}
  {{- end -}}
  {{- if not $state.hit -}}
    {{- print "---\n" .text -}}
  {{- else if hasKey $state "object" -}}
    {{- $text := print (toYaml $state.object) "\n" -}}
    {{- /* Helm erases `<no value>` from all output, and JSON escapes it. */ -}}
    {{- if or (contains "<no value>" $text) (not (deepEqual (fromYaml $text) $state.object)) -}}
      {{- $text = print (regexReplaceAll "\"tierupInteger(-?[0-9]{16,})\"" (mustToJson $state.object) "${1}") "\n" -}}
    {{- end -}}
    {{- /* The comment also keeps Helm from trimming a final block scalar. */ -}}
    {{- print "---\n" (regexReplaceAll "tierupInteger(-?[0-9]{16,})" $text "${1}") "# patched by tierup" -}}
    {{- if .witness -}}{{- print " " (mustToJson $sent) -}}{{- end -}}
    {{- "\n" -}}
  {{- end -}}
{{- end -}}

{{- /* Takes rules and object. Sets hit, and changes or unsets object. */ -}}
{{- define "tierup.object" -}}
  {{- if not (kindIs "map" .object) -}}
  {{- else if and (hasSuffix "List" (toString .object.kind)) (kindIs "slice" .object.items) -}}
    {{- $items := list -}}
    {{- range .object.items -}}
      {{- $state := dict "rules" $.rules "object" . -}}
      {{- include "tierup.object" $state -}}
      {{- if $state.hit -}}{{- $_ := set $ "hit" true -}}{{- end -}}
      {{- if hasKey $state "object" -}}{{- $items = append $items $state.object -}}{{- end -}}
    {{- end -}}
    {{- $_ := set .object "items" $items -}}
  {{- else -}}
    {{- range $rule := .rules -}}
      {{- if not (hasKey $ "object") -}}{{- break -}}{{- end -}}
      {{- $group := regexReplaceAll "/?[^/]*$" (toString $.object.apiVersion) "" -}}
      {{- if not (and (deepEqual $.object.kind .kind) (eq $group .group)) -}}{{- continue -}}{{- end -}}
      {{- $metadata := $.object.metadata | default dict -}}
      {{- if .named -}}
        {{- $state := dict "rules" (index .named (toString $metadata.name)) "object" $.object -}}
        {{- include "tierup.object" $state -}}
        {{- if $state.hit -}}{{- $_ := set $ "hit" true -}}{{- end -}}
        {{- continue -}}
      {{- end -}}
      {{- $selected := or (not .name) (deepEqual $metadata.name .name) (and .pattern (regexMatch (toString .pattern) (toString $metadata.name))) -}}
      {{- $selected = and $selected (or (not .namespaces) (has ($metadata.namespace | default "") .namespaces)) -}}
      {{- range $key, $value := .labels -}}
        {{- $selected = and $selected (deepEqual (index ($metadata.labels | default dict) $key) $value) -}}
      {{- end -}}
      {{- if $selected -}}
        {{- $_ := set $rule "hit" true -}}
        {{- $_ := set $ "hit" true -}}
        {{- range mustFromJson (mustToJson .steps) -}}
          {{- include "tierup.step" (dict "holder" $ "step" . "title" $rule.title) -}}
        {{- end -}}
      {{- else -}}
        {{- $_ := set $rule "misses" (add1 .misses) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- /* Takes holder, step and title. */ -}}
{{- define "tierup.step" -}}
  {{- $step := .step -}}
  {{- include "tierup.locate" . -}}
  {{- $fault := "" -}}
  {{- if .fault -}}
    {{- $fault = .fault -}}
  {{- else if eq $step.do "add" -}}
    {{- include "tierup.splice" (dict "trail" .trail "put" (list $step.value)) -}}
  {{- else if eq $step.do "add-taken" -}}
    {{- include "tierup.splice" (dict "trail" .trail "put" (mustFromJson .holder.taken)) -}}
  {{- else if eq $step.do "append" -}}
    {{- $start := ternary .node "" (kindIs "string" .node) -}}
    {{- include "tierup.splice" (dict "trail" .trail "put" (list (print $start $step.text))) -}}
  {{- else if eq $step.do "set" "ensure" -}}
    {{- $is_empty := or (not .found) (kindIs "invalid" .node) -}}
    {{- $same_shape := and (eq (kindIs "map" .node) (kindIs "map" $step.value)) (eq (kindIs "slice" .node) (kindIs "slice" $step.value)) -}}
    {{- if not (or $is_empty $same_shape) -}}
      {{- $fault = "has another type" -}}
    {{- else if or $is_empty (eq $step.do "set") -}}
      {{- include "tierup.splice" (dict "trail" .trail "put" (list $step.value)) -}}
    {{- end -}}
  {{- else if and (not .found) (eq $step.do "raise") $step.create -}}
    {{- include "tierup.first" (dict "trail" .trail "item" (last $step.path).item) -}}
  {{- else if not .found -}}
    {{- if ne $step.do "discard" -}}{{- $fault = "does not exist" -}}{{- end -}}
  {{- else if eq $step.do "take" -}}
    {{- $_ := set .holder "taken" (mustToJson (list .node)) -}}
  {{- else if eq $step.do "replace" -}}
    {{- include "tierup.splice" (dict "trail" .trail "cut" true "put" (list $step.value)) -}}
  {{- else if eq $step.do "remove" "discard" -}}
    {{- include "tierup.splice" (dict "trail" .trail "cut" true) -}}
  {{- else if eq $step.do "test" -}}
    {{- if not (deepEqual .node $step.value) -}}{{- $fault = "has another value" -}}{{- end -}}
  {{- else if eq $step.do "keep" -}}
    {{- range keys .node -}}{{- if not (has . $step.keys) -}}{{- $_ := unset $.node . -}}{{- end -}}{{- end -}}
  {{- else if eq $step.do "raise" -}}
    {{- $moves := $step.moves -}}
    {{- range (first .trail).parent -}}
      {{- if and $step.unless (kindIs "map" .) (index . $step.unless) -}}{{- $moves = false -}}{{- end -}}
    {{- end -}}
    {{- if $moves -}}{{- include "tierup.first" (dict "trail" .trail "item" .node) -}}{{- end -}}
  {{- end -}}
  {{- if $fault -}}
    {{- fail (printf "tierup: %s, no longer fits its target: %s %s. Change the patch to suit what the chart renders here, and build again." .title (toJson $step.path) $fault) -}}
  {{- end -}}
{{- end -}}

{{- /* Takes holder and step. Sets found, node, fault, and trail: each parent and slot, innermost first. */ -}}
{{- define "tierup.locate" -}}
  {{- $trail := list (dict "parent" .holder "slot" "object") -}}
  {{- $found := hasKey .holder "object" -}}
  {{- $node := .holder.object -}}
  {{- $fault := "" -}}
  {{- range $segment := .step.path -}}
    {{- $is_key := kindIs "string" $segment -}}
    {{- $slot := $segment -}}
    {{- if and $found $is_key (kindIs "map" $node) -}}
      {{- $found = hasKey $node $segment -}}
    {{- else if not (and $found (kindIs "slice" $node)) -}}
      {{- $fault = "does not exist" -}}
    {{- else if $is_key -}}
      {{- $slot = ternary (len $node) (atoi $segment) (eq $segment "-") -}}
      {{- $found = lt $slot (len $node) -}}
      {{- if or (gt $slot (len $node)) (not (regexMatch "^(-|0|[1-9][0-9]*)$" $segment)) -}}
        {{- $fault = "does not exist" -}}
      {{- end -}}
    {{- else -}}
      {{- $found = false -}}
      {{- $slot = -1 -}}
      {{- range $position, $item := $node -}}
        {{- $matches := deepEqual $item $segment.item -}}
        {{- if and (kindIs "map" $item) (kindIs "map" $segment.item) -}}
          {{- $matches = true -}}
          {{- range $field, $value := $segment.item -}}
            {{- $actual := index $item $field -}}
            {{- if and (eq $field "protocol") (kindIs "invalid" $actual) -}}{{- $actual = "TCP" -}}{{- end -}}
            {{- $matches = and $matches (deepEqual $actual $value) -}}
          {{- end -}}
        {{- end -}}
        {{- if and $matches $found -}}{{- $fault = "matches several items" -}}{{- end -}}
        {{- if $matches -}}{{- $found = true -}}{{- $slot = $position -}}{{- end -}}
      {{- end -}}
    {{- end -}}
    {{- if $fault -}}{{- break -}}{{- end -}}
    {{- $trail = prepend $trail (dict "parent" $node "slot" $slot) -}}
    {{- if $found -}}{{- $node = index $node $slot -}}{{- end -}}
  {{- end -}}
  {{- $_ := set (set (set (set . "trail" $trail) "found" $found) "node" $node) "fault" $fault -}}
{{- end -}}

{{- /* Takes trail and item. The item goes first in its list, and leaves its slot if it has one. */ -}}
{{- define "tierup.first" -}}
  {{- $at := first .trail -}}
  {{- $items := list .item -}}
  {{- range $position, $item := $at.parent -}}
    {{- if ne $position $at.slot -}}{{- $items = append $items $item -}}{{- end -}}
  {{- end -}}
  {{- include "tierup.splice" (dict "trail" (rest .trail) "cut" true "put" (list $items)) -}}
{{- end -}}

{{- /* Takes trail, cut and put, a list of at most one value. Maps change in place; a list is made anew. */ -}}
{{- define "tierup.splice" -}}
  {{- $at := first .trail -}}
  {{- if kindIs "map" $at.parent -}}
    {{- $_ := unset $at.parent $at.slot -}}
    {{- range .put -}}{{- $_ := set $at.parent $at.slot . -}}{{- end -}}
  {{- else -}}
    {{- $items := list -}}
    {{- range $position := until (add1 (len $at.parent) | int) -}}
      {{- $is_slot := eq $position $at.slot -}}
      {{- if $is_slot -}}{{- range $.put -}}{{- $items = append $items . -}}{{- end -}}{{- end -}}
      {{- if and (lt $position (len $at.parent)) (not (and $is_slot $.cut)) -}}
        {{- $items = append $items (index $at.parent $position) -}}
      {{- end -}}
    {{- end -}}
    {{- include "tierup.splice" (dict "trail" (rest .trail) "cut" true "put" (list $items)) -}}
  {{- end -}}
{{- end -}}
