# Point 0 of: herdtag optimize controller.kind=predictive 'controller.warning_m=interval(3,30)'
format_version: 1
kind: predictive
warning_m: 12.0
