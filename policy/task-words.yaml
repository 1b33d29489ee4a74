# The words that specs and other tools' task files are written in, by language. Roll reads every
# language at once, and ignores case, accents, spaces and punctuation.
#
# Names of columns and fields, the best first:
#   title, key, description, criteria, type, labels, priority, parent, blocked_by, blocks
#   number      Jira's numeric id, which its `parent` column holds
#   status      holds one of the statuses below
#   resolution  holds one too, and only counts when that is an end
#   completed, canceled, archived   hold a yes, a tick or a date
#   inward, outward   tell Jira's two link columns apart, as in `Inward issue link (Blocks)`
# Values:
#   finished, dropped    statuses. Any other is open, and the import lists it
#   epic, fix, refactor, story   types and labels
# In a spec:
#   criteria    also heads the list of criteria
#   aside       heads something else, and so ends that list
#   given, step start and continue a criterion that is written as a scenario

any:
  finished: [✅, ✔, ✓, ☑, x]

en:
  title: [summary, title, task, task name, name]
  key: [issue key, work item key, key, id, task id, url]
  number: [issue id, work item id]
  description: [description, body, details, notes]
  criteria: [acceptance criteria, acceptance criterion, acceptance tests, acceptance, criteria, AC, ACs]
  type: [issue type, work type, type]
  labels: [labels]
  priority: [priority]
  parent: [parent, parent id, parent key, parent issue, epic link]
  blocked_by: [blocked by, depends on, dependencies]
  blocks: [blocking, blocks]
  inward: [inward]
  outward: [outward]
  status: [status, state]
  resolution: [resolution, status category, state reason]
  completed:
    [completed, complete, done, finished, passes, checked, closed, is completed, is complete, is done,
     completed at, completed on, completed date, date completed, done at, finished at]
  canceled: [canceled, cancelled, canceled at, cancelled at]
  archived: [archived, is archived, archived at]
  finished:
    [done, closed, complete, completed, resolved, finished, fixed, released, shipped, merged, deployed,
     delivered, implemented, verified, "true", "yes", "y"]
  dropped:
    [cancelled, canceled, won't do, won't fix, not planned, duplicate, rejected, declined, obsolete, cut,
     tombstone, deleted, abandoned, dropped, invalid, cannot reproduce]
  epic: [epic, initiative]
  fix: [bug, fix, defect]
  refactor: [refactor, refactoring]
  story: [enhancement, feature, story, us]
  aside:
    [note, notes, dev notes, technical notes, implementation notes, implementation, out of scope,
     not in scope, non-goals, files, tasks, subtasks, references, links, background, context,
     dependencies, prerequisites, open questions, questions, risks, expected evidence]
  given: [given]
  step: [when, then, and, but]

es:
  title: [resumen, título, tarea, nombre]
  key: [clave de incidencia, clave de la incidencia, clave de actividad, clave]
  number: [id de la incidencia, id de incidencia, id de actividad]
  description: [descripción, notas]
  criteria: [criterios de aceptación, criterio de aceptación]
  type: [tipo de incidencia, tipo de actividad, tipo]
  labels: [etiquetas]
  priority: [prioridad]
  parent: [principal, clave principal, padre, enlace de epic, enlace de épica]
  blocked_by: [bloqueado por, bloqueada por, depende de]
  blocks: [bloquea, bloquear]
  inward: [entrante, entrada, interno]
  outward: [saliente, salida, externo]
  status: [estado]
  resolution: [resolución, categoría de estado]
  completed: [completado, completada, hecho]
  archived: [archivado, archivada]
  finished:
    [finalizada, finalizado, hecho, hecha, listo, cerrada, cerrado, resuelta, resuelto, completada,
     completado, terminada, terminado, corregido, sí, verdadero]
  dropped: [cancelada, cancelado, duplicada, duplicado, rechazada, rechazado, descartada, descartado, no se hará]
  epic: [épica, épico]
  fix: [error, defecto]
  story: [historia, mejora]
  aside: [nota, notas, fuera de alcance, tareas]
  given: [dado, dada]
  step: [cuando, entonces, "y", pero]

pt:
  title: [resumo, título, tarefa, nome]
  key: [chave da item, chave do item, chave do ticket, chave]
  number: [id da item, id do item, id do ticket]
  description: [descrição]
  criteria: [critérios de aceitação, critérios de aceite, critério de aceitação, critério de aceite]
  type: [tipo de item, tipo do item, tipo de ticket, tipo]
  labels: [categorias, rótulos]
  priority: [prioridade]
  parent: [pai, chave pai]
  blocked_by: [bloqueado por, depende de]
  blocks: [bloqueia, bloqueios]
  inward: [entrada, interno]
  outward: [saída, externo]
  status: [situação]
  resolution: [resolução, categoria do status]
  completed: [concluído, feito]
  archived: [arquivado]
  finished:
    [concluído, concluída, itens concluídos, feito, feita, fechado, fechada, resolvido, resolvida,
     finalizado, corrigido, sim, verdadeiro]
  dropped: [cancelado, duplicado, rejeitado, não será feito]
  epic: [épico]
  fix: [erro, defeito]
  story: [história, melhoria]
  aside: [observações, fora do escopo, tarefas]
  given: [dado]
  step: [quando, então, e, mas]

fr:
  title: [résumé, titre]
  key: [clé de ticket]
  number: [id de ticket]
  criteria: [critères d'acceptation]
  type: [type de ticket]
  priority: [priorité]
  status: [état, statut]
  resolution: [résolution]
  finished: [terminé, terminée, terminé(e), fermé, fermée, résolu, résolue, fait, oui, vrai]
  dropped: [annulé, annulée, doublon]
  epic: [épopée]
  fix: [bogue]

de:
  title: [zusammenfassung, titel]
  key: [vorgangsschlüssel]
  number: [vorgangs-id]
  description: [beschreibung]
  criteria: [akzeptanzkriterien, abnahmekriterien]
  type: [vorgangstyp]
  priority: [priorität]
  resolution: [lösung, statuskategorie]
  completed: [erledigt]
  finished: [erledigt, fertig, geschlossen, abgeschlossen, behoben, ja, wahr]
  dropped: [abgebrochen, abgelehnt, duplikat]
  fix: [fehler]

zh:
  title: [概要, 摘要, 标题]
  key: [问题关键字, 事务密钥]
  description: [描述]
  criteria: [验收标准, 驗收標準, 验收条件]
  type: [问题类型, 事务类型]
  priority: [优先级]
  status: [状态]
  resolution: [解决结果]
  finished: [完成, 已完成, 已关闭, 已解决, 已修复, 是]
  dropped: [已取消]
  epic: [史诗, 长篇故事]
  fix: [缺陷, 故障]
  aside: [备注, 说明, 范围之外]

ja:
  title: [要約]
  key: [課題キー]
  description: [説明]
  criteria: [受け入れ基準, 受け入れ条件, 受入条件]
  type: [課題タイプ]
  status: [ステータス]
  finished: [完了, 解決済み, クローズ]
  epic: [エピック]
  fix: [バグ]

ko:
  title: [요약]
  key: [이슈 키]
  description: [설명]
  criteria: [인수 조건, 인수 기준]
  type: [이슈 유형]
  status: [상태]
  finished: [완료, 해결됨]
  epic: [에픽]
  fix: [버그]
