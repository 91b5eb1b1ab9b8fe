set xlabel 'to process'
set ylabel 'from process'
set cblabel 'IBPBs (count)'
set xrange [0.5 : |process| + 0.5]
set yrange [|process| + 0.5 : 0.5]
set cbrange [0:*]
set xtics rotate by 90 right
set border 15
# It is steep at first, so that a few barriers show beside very many.
set palette defined (0 'white', 1 '#D5EAF8', 15 colour[5], 50 colour[1], 100 'black')

plot data using 2:1:(0.5):(0.5):3:xtic(process[int($2)]):ytic(process[int($1)]) \
    with boxxyerror fillcolor palette notitle
