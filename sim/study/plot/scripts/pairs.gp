set xrange [0.5 : names + 0.5]
set yrange [names + 0.5 : 0.5]
unset tics
unset colorbox
set border 0
set cbrange [0 : 1]
set palette defined (0 '#F6F6F6', 1 sprintf('#%06X', colour))

plot data using 2:1:(0.48):(0.47):(along_z($3)) with boxxyerror fillcolor palette
