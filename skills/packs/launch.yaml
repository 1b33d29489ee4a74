schema: roll-pack/v1
description: Plans an announcement and writes its copy
roles: [launch-strategist, launch-copywriter, critic-reviewer]
optional: [content-strategist, community-manager]
nearest_mission: research-launch
stage: 5
outranks: [feature]

cues:
  decisive:
    - launch (plan | strategy | post | copy | announcement | campaign | email | tweet | messaging | day)
      | plan .. launch | go-to-market | gtm
    - product hunt | show hn | hacker news | press (release | kit) | marketing (copy | campaign | plan)
      | landing page copy
    - 推广 | 宣传 | 营销
  likely:
    - ^ =announce | (write | draft) .. (announcement | tweet | blog post | newsletter | tagline) | spread the word
      | get the word out
    - ^ (=launch | =promote) (it | the | our)
  weak:
    - launch | announcement | messaging | audience | social
