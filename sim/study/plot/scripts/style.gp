set datafile separator tab
unset key
set border 3
set tics nomirror out scale 0.5
set xtics offset 0, 0.3
set style fill solid noborder
